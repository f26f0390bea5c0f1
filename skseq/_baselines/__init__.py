"""The taggers that an HMM is measured against."""
