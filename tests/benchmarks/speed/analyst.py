"""What an analyst would write by hand: one boosting model, and a threshold that is tuned by cost.

`analyst.py TABLE` prints the cost per row on a held-out quarter. `analyst.py TABLE FRESH` prints it on another table.
"""

import sys

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV, train_test_split

FALSE_POSITIVE_COST = 5
FALSE_NEGATIVE_COST = 30


def mean_cost(truth, flagged):
    false_positives = (flagged == 1) & (truth == 0)
    false_negatives = (flagged == 0) & (truth == 1)
    return FALSE_POSITIVE_COST * false_positives.mean() + FALSE_NEGATIVE_COST * false_negatives.mean()


def read_table(file):
    table = pd.read_csv(file)
    return table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))


def main(file, fresh_file=None):
    table = read_table(file)
    train, test = train_test_split(table, stratify=table["y"], random_state=0)
    boosting = HistGradientBoostingClassifier(random_state=0)
    model = TunedThresholdClassifierCV(boosting, scoring=make_scorer(mean_cost, greater_is_better=False))
    model.fit(train.drop(columns="y"), train["y"])
    if fresh_file:
        test = read_table(fresh_file)
    print(mean_cost(test["y"], model.predict(test.drop(columns="y"))))


if __name__ == "__main__":
    main(*sys.argv[1:])
