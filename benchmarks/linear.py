"""The quick, weak peer: logistic regression on character n-grams. It needs scikit-learn."""

import numpy as np


def linear_model(examples):
    """From raw texts to each label's chance, fitted to these."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    grams = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True, dtype=np.float32
    )
    regression = LogisticRegression(C=10, class_weight="balanced", max_iter=100)
    return make_pipeline(grams, regression).fit(examples.texts, examples.targets.argmax(1)).predict_proba
