# Discriminative restricted Boltzmann machine, trained one example at a time (section 4.2).
_target_: detoclass.models.drbm.DRBMClassifier
n_hidden: 50  # hidden units
learning_rate: 0.01  # step of the online descent
gen_weight: null  # weight of the generative term (eq. 14); null: 0, or 0.01 with objective=hybrid
objective: null  # discriminative, hybrid or generative; null: hybrid if gen_weight is above 0
visible: gaussian  # gaussian or binary input units, for the generative terms
unlabeled_weight: 0.0  # above 0, rows with an empty label add a generative term of this weight
max_epochs: 500  # the most epochs that early stopping tries; without it, the epochs to train
early_stopping: true  # choose the epochs on a held-out fifth, then retrain on everything
patience: 20  # the shortest wait, in epochs, for progress on that fifth
class_weight: balanced  # balanced, or null to train on the classes as they come
