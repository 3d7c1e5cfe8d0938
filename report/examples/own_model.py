"""A trained model, and orders that it has not seen.

The model is trained when the example is copied, so that its pickle suits the installed version of scikit-learn.
"""

import pickle

from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from report.examples import as_csv
from report.examples.shop_orders import simulate_shop_orders

_NUMBERS = ["amount", "past_returns"]
_CATEGORIES = ["category"]
_N_ORDERS_EACH = 4000


def make_files() -> dict[str, bytes]:
    """Return model.pkl, and the other orders as orders.csv."""
    features = [*_NUMBERS, *_CATEGORIES]
    orders = simulate_shop_orders(2 * _N_ORDERS_EACH)
    training_orders = orders.head(_N_ORDERS_EACH)
    encoder = make_column_transformer((StandardScaler(), _NUMBERS), (OneHotEncoder(), _CATEGORIES))
    model = make_pipeline(encoder, LogisticRegression()).fit(training_orders[features], training_orders["returned"])
    return {"model.pkl": pickle.dumps(model), "orders.csv": as_csv(orders.tail(_N_ORDERS_EACH))}
