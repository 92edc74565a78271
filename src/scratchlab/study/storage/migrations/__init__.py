"""Reading earlier formats. Files are converted in memory, and stay as DVC hashed them."""
