# The one file you edit. `dvc repro` then reruns only what your change affects.
# This study uses bundled data and downloads nothing. `scratchlab add FILE --target COLUMN` adds
# yours. Every key is described in scratchlab's docs/parameters.md.

seed: 2020
time_limit: 600 # seconds for one fit and its predictions; a job or a sweep may set its own
cluster: null # a Dask scheduler for the sweeps, such as tcp://127.0.0.1:8786; null is local cores

datasets:
  iris: {source: iris}
  digits: {source: digits}
  loan: {source: loan}
  posts: {source: posts}

# A job is one DVC stage. A model's parameters go to ours and to scikit-learn's; those under `twin:`
# go to scikit-learn's alone.
jobs:
  iris:
    dataset: iris
    models:
      knn: {n_neighbors: 5}
      cart: {}
      c45: {}
      gaussian_nb: {}
      multinomial_nb: {}
      bernoulli_nb: {binarize: 3}
      logistic: {}
      svm: {}
      kernel_svm: {}
      random_forest: {n_estimators: 30}
      adaboost: {}
      gradient_boosting: {max_iter: 30}
  digits:
    dataset: digits
    models:
      knn: {n_neighbors: 3}
      cart: {}
      gaussian_nb: {}
      multinomial_nb: {}
      bernoulli_nb: {binarize: 8}
      logistic: {}
  loan:
    dataset: loan
    models:
      id3: {}
      c45: {}
      categorical_nb: {}
  posts:
    dataset: posts
    models:
      multinomial_nb: {}
      bernoulli_nb: {}
      complement_nb: {}

# Each point of a grid is cross-validated on the training rows; only the best meets the test rows.
sweeps:
  digits-k:
    dataset: digits
    model: knn
    grid: {n_neighbors: [1, 3, 5, 7, 9], train_size: [0.1, 0.3, 1.0]}
    folds: 5
