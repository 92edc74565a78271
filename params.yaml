# The one file you edit. `dvc repro` then reruns only what your change affects.
# Every key is described in scratchlab's docs/parameters.md.

seed: 2020
time_limit: 600 # seconds for one fit and its predictions; a job or a sweep may set its own
cluster: null # a Dask scheduler for the sweeps, such as tcp://127.0.0.1:8786; null is local cores

datasets:
  # `source: fashion-mnist` runs the same jobs on Fashion-MNIST.
  # Add `train_rows: 6000, test_rows: 1000` to any dataset for a quick look.
  mnist: {source: mnist}
  # `text:` takes TfidfVectorizer's parameters, as in `text: {min_df: 2, ngram_range: [1, 2]}`.
  newsgroups: {source: newsgroups}
  # The same posts without the parts that give the group away.
  newsgroups-bare: {source: newsgroups, remove: [headers, footers, quotes]}
  iris: {source: iris}
  digits: {source: digits}
  loan: {source: loan}

# A job is one DVC stage, so slow or often-changed models get their own. A model's parameters go to
# ours and to scikit-learn's; those under `twin:` go to scikit-learn's alone.
jobs:
  mnist-knn:
    dataset: mnist
    models:
      knn: {n_neighbors: 3}
  mnist-bayes:
    dataset: mnist
    models:
      gaussian_nb: {}
      multinomial_nb: {}
      bernoulli_nb: {binarize: 127}
      complement_nb: {}
      categorical_nb: {min_categories: 2}
  mnist-trees:
    dataset: mnist
    models:
      cart: {criterion: gini}
      id3: {}
      c45: {}
  mnist-logistic:
    dataset: mnist
    models:
      logistic: {C: 1.0, twin: {solver: newton-cg}} # its fastest solver on these pixels
  mnist-svm:
    dataset: mnist
    models:
      svm: {C: 1.0}
  mnist-forest:
    dataset: mnist
    models:
      random_forest: {}
  mnist-kernel-svm:
    dataset: mnist
    models:
      kernel_svm: {C: 10.0, twin: false} # scikit-learn's takes minutes; `make bench` compares them
  newsgroups-bayes:
    dataset: newsgroups
    models:
      gaussian_nb: {}
      multinomial_nb: {alpha: 1.0}
      bernoulli_nb: {}
      complement_nb: {}
  newsgroups-others:
    dataset: newsgroups
    models:
      knn: {n_neighbors: 3}
      cart: {}
      logistic: {C: 1.0, twin: {solver: saga}} # its fastest solver on these words
      svm: {C: 1.0}
  newsgroups-bare:
    dataset: newsgroups-bare
    models:
      multinomial_nb: {alpha: 1.0}
      complement_nb: {}
  iris:
    dataset: iris
    models:
      knn: {n_neighbors: 5}
      cart: {}
      id3: {}
      c45: {}
      gaussian_nb: {}
      multinomial_nb: {}
      bernoulli_nb: {binarize: 3}
      complement_nb: {}
      categorical_nb: {}
      logistic: {}
      svm: {}
      kernel_svm: {}
      random_forest: {}
      adaboost: {}
      gradient_boosting: {}
  digits:
    dataset: digits
    models:
      knn: {n_neighbors: 3}
      cart: {}
      id3: {}
      c45: {}
      gaussian_nb: {}
      multinomial_nb: {}
      bernoulli_nb: {binarize: 8}
      complement_nb: {}
      categorical_nb: {min_categories: 2}
      logistic: {}
      svm: {}
      kernel_svm: {}
  loan:
    dataset: loan
    models:
      id3: {}
      c45: {}
      categorical_nb: {}

# Each point of a grid is cross-validated on the training rows; only the best meets the test rows.
sweeps:
  mnist-k:
    dataset: mnist
    model: knn
    grid: {n_neighbors: [1, 2, 3, 4, 5, 7, 9, 11, 15, 21]}
    folds: 5
  mnist-smoothing:
    dataset: mnist
    model: gaussian_nb
    grid: {var_smoothing: [1.0e-9, 1.0e-6, 0.0001, 0.001, 0.01, 0.03, 0.1, 0.3, 1.0]}
  newsgroups-alpha:
    dataset: newsgroups
    model: multinomial_nb
    grid: {alpha: [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]}
  # A grid over the share of training rows draws a learning curve.
  mnist-size:
    dataset: mnist
    model: knn
    params: {n_neighbors: 3}
    grid: {train_size: [0.01, 0.03, 0.1, 0.3, 1.0]}
    folds: 3
  newsgroups-size:
    dataset: newsgroups
    model: complement_nb
    grid: {train_size: [0.03, 0.1, 0.3, 1.0]}
    folds: 3
