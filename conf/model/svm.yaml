# Support vector machine. Hyperparameters left at null are chosen by inner cross-validation.
_target_: detoclass.models.svm.SVMClassifier
kernel: rbf  # rbf, linear or poly
multiclass: ovo  # ovo (one against one) or ova (one against all)
C: null  # weight of training errors against the margin; null: searched
gamma: null  # rbf only: exp(-gamma * squared distance); null: searched
degree: null  # poly only: (coef0 + dot product) ^ degree; null: searched
coef0: null  # poly only; null: searched
class_weight: balanced  # balanced (every class weighs the same) or null
