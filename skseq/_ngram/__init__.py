"""N-gram language models: text → counts → smoothing → back-off tables → lookups."""
