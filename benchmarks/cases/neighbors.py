"""k-nearest neighbours."""

from benchmarks.case import Case

K3 = {"n_neighbors": 3}

CASES = [
    Case("knn", "MNIST", K3, 15, skipped_peers=("faiss",), is_headline=True),
    Case("knn", "newsgroups", K3, 4),
    Case("knn", "Fashion 10k", K3),
    Case("knn", "200k x 8", skipped_peers=("faiss",)),
    Case("knn", "noise 10k x 500", target=1),  # both are bound by one matrix product
    Case("knn", "Fashion 10k", {"metric": "manhattan"}),
    Case("knn", "Fashion 10k", {"metric": "cosine", "weights": "distance"}),
    Case("knn", "mushrooms", {"metric": "hamming"}),
    *(Case("knn", data) for data in ("SMS TF-IDF", "dating", "digits", "iris")),
    *(Case("knn", data, workload="one row") for data in ("iris", "MNIST 10k", "newsgroups")),
    Case("knn", "MNIST 10k", target=20, workload="sweep", grid={"n_neighbors": [*range(1, 11)]}),
    *(Case("knn", data, workload="ten times the rows") for data in ("MNIST", "200k x 8")),
]
