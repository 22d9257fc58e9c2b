# A Gaussian mixture for each class, classified by Bayes' rule.
_target_: detoclass.models.gmm.GMMClassifier
n_components: 2  # Gaussians a class
covariance: diag  # diag or full
smoothing: 0.1  # share of each feature's variance that is added to every component
max_iter: 100  # the most steps of expectation-maximisation
class_weight: balanced  # balanced (every class weighs the same) or null
