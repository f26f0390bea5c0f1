"""Training on disk: text files go in, and tables come out in files, in bounded memory.

    text → passages → chunks of ids → records, dealt to shards → a trie for each → tables
           `reading`   `vocabulary`    `dealing`                 `counting`        `smoothing`

Read `build` first, which runs these stages. Each is a list of joblib tasks that hand arrays on
through a shared folder, the `workshop`. A task changes none of its inputs and always writes the
same bytes, so one that was lost with its worker can simply be done again. The counting and the
smoothers are those of `training`, and the model is the same to the last bit.
"""
