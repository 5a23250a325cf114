"""One module for each kind of destination. Each is imported only when it is used."""

import os

# ModelScope's library reads these as it is imported. Left alone, it would try again by itself,
# unseen, and after at most 8 s whatever the hub asked for.
os.environ["MODELSCOPE_API_MAX_RETRIES"] = "1"
os.environ["MODELSCOPE_REPO_TREE_PAGE_MAX_ATTEMPTS"] = "1"
