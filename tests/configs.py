"""Valid configs, drawn from the documented keys, with the table that they are about. A new key joins a draw here."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

CLASSES = np.array(["a", "b", "c"])
# One person's values. They are alone in their protected group, in their region and in the last month.
PRIVATE_VALUES = {"amount": 7319.37, "minutes": 4817.53, "spent": 6203.91, "day": np.datetime64("2026-06-17")}


def _mean_score(y_true, y_score, sample_weight=None):
    return np.average(y_score, axis=0, weights=sample_weight).sum()


def _agreement(y_true, y_pred, sample_weight=None):
    return np.average(y_true == y_pred, weights=sample_weight)


def _has_own_columns(rows):
    assert rows["region"].notna().all()


def _cost_by_side(rows):
    return rows.groupby(rows["z"] > 0)["cost"].mean()


# Extensions that suit every kind of study.
EXTENSIONS = {
    "metrics": {"mean_score": _mean_score, "agreement": _agreement},
    "checks": [_has_own_columns],
    "exhibits": [_cost_by_side],
}


def random_table(rng, rows=640):
    """Return a table with a target, and columns of predictions, for every kind of study."""
    x, z = rng.normal(size=(2, rows))
    p = expit(rng.choice([0.2, 2]) * x - 1)
    y, class_probabilities = rng.random(rows) < p, softmax(np.column_stack([x, -x, z]) * 2, axis=1)
    called, gaps = rng.random(rows) < 0.5, rng.random(rows) < 0.15
    held = (rng.random(rows) < 0.7) & (p >= 0.25)
    frame = pd.DataFrame(class_probabilities, columns=[f"p_{label}" for label in CLASSES]).assign(
        x=x,
        z=z,
        region=rng.choice(["north", "south"], rows),
        amount=rng.lognormal(3, 0.5, rows).round(2),
        day=np.datetime64("2026-01-01") + np.arange(rows) * 120 // rows,
        customer=rng.integers(rows // 3, size=rows),
        y=y.astype(int),
        p=p.round(3),
        points=(700 - 300 * p).round(),
        noise=rng.random(rows),
        flag=(p > 0.4).astype(int),
        desk=CLASSES[(class_probabilities.cumsum(axis=1) > rng.random((rows, 1))).argmax(axis=1)],
        routed=CLASSES[class_probabilities.argmax(axis=1)],
        minutes=10 + 3 * x + 2 * z,
        guess=10 + 3 * x,
        called=called.astype(int),
        held=held.astype(int),
        left=(rng.random(rows) < p * (1 - 0.6 * called)).astype(int),
        lost=(rng.random(rows) < p * (1 - 0.6 * held)).astype(int),
        w=rng.lognormal(0, 1, rows),
        n=rng.integers(4, size=rows),
        order=np.arange(rows) * 2 // 3,
        week=np.datetime64("2024-01-01") + 7 * (np.arange(rows) // 8),
        store=np.arange(rows) % 8,
        offer=(offer := rng.choice(["none", "a", "b, c"], rows)),
        picked=np.where(x > 0, "a", "none"),
        spent=10 + 3 * x * (offer == "a") + 2 * (offer == "b, c") + z,
        sex=rng.choice(["F", "M"], rows),
        claims=rng.poisson(p),
        years=rng.uniform(0.5, 1, rows),
    )
    # Columns with a fault, which make a check fail.
    frame["refund"] = frame["y"] * frame["amount"]
    frame["late_y"] = frame["y"].mask((np.arange(rows) > 0.85 * rows) & (frame["noise"] < 0.7))
    frame["typed_y"] = frame["y"].mask((frame["y"] == 0) & (frame["noise"] < 0.7))
    frame["followed"] = np.where(frame["y"], 12, 40) * (frame["w"] % 1)
    frame["loss"] = rng.lognormal(1.5, 1.3, rows)
    return frame.assign(**{f"gappy_{name}": frame[name].mask(gaps) for name in ("p", "routed", "guess", "picked")})


class RandomConfigs:
    """A seeded source of random study configs."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices):
        """Return one of the choices at random."""
        return choices[self.rng.integers(len(choices))]

    def maybe(self, probability=0.3, /, **keys):
        """Return a random subset of the keys, each kept with this probability."""
        return {key: value for key, value in keys.items() if self.rng.random() < probability}

    def study(self):
        """Return a valid study of any kind, with its table under `data`."""
        data = random_table(self.rng)
        keys = self.pick(
            self.binary,
            self.binary,
            self.multiclass,
            self.regression,
            self.experiment,
            self.forecast,
            self.judged_by_loss,
            self.multi_arm_experiment,
        )()
        keys = {
            "data": data,
            "features": ["x", "z", "region"],
            **self.maybe(segments=["region", "amount"], where="noise < 2"),
            **keys,
        }
        if keys["kind"] != "forecast":
            keys |= {"keep_model": True, "validation": self.validation(keys), **self.maybe(period={"column": "day"})}
        keys |= self.maybe(**self.row_meaning(keys))
        if keys["kind"] != "forecast":
            keys |= self.maybe(protected=["sex"])
            if "period" in keys and self.pick(True, False):
                keys["period"] |= {"label_delay": "20d"}
        counted = any(isinstance(limit, dict) and "count" in limit for limit in keys.get("limits", {}).values())
        if "costs" in keys and (counted or self.pick(True, False)):
            keys["volume"] = {"count": 200, "per": "week"}
        for option in (*keys["models"].values(), *keys.get("baselines", {}).values()) if "costs" in keys else ():
            running = [{"amount": 0.2, "per": "row"}, {"amount": "0.01 * amount", "per": "row"}]
            option |= self.maybe(
                0.2, running_cost=self.pick(*running, *[{"amount": 50, "per": "month"}] * ("volume" in keys))
            )
        gates = self.maybe(advice=["adopt", "keep"], saving={"min": 1}, findings={"forbid": "any"}, unchanged="advice")
        keys |= {"gates": gates | self.maybe(0.5 * ("incumbent" in keys), incumbent={"findings": {"forbid": "any"}})}
        has_plain_rows = keys.keys().isdisjoint({"prevalence", "case", "events"})
        if keys["target"] == "y" and has_plain_rows and "batch" not in keys.get("limits", {}):
            keys |= self.maybe(target={"event": "y", "duration": "followed", "within": 10})
        if "incumbent" in keys and keys["models"]:
            keys["gates"] |= self.maybe(challenger={"cost_ratio": {"max": 1.02}})
        if keys["kind"] != "forecast" and any("estimator" in model for model in keys["models"].values()):
            keys |= self.maybe(learning_curve=True)
        return keys

    def with_private_row(self, keys):
        """Return the study with one person who must not be recognisable in its documents."""
        data = keys["data"].copy()
        row = data.index[-1] if keys["kind"] == "forecast" else self.rng.choice(data.index)
        person = PRIVATE_VALUES | {
            "sex": "X",
            "region": "isle",
            "y": 1,
            "p": 0.01,
            "held": 0,
            "order": -1,
            "n": 1,
            "w": 1.0,
        }
        data.loc[row, list(person)] = list(person.values())
        return keys | {"data": data}

    def with_a_fault(self, keys):
        """Return the study with a fault that should make a check fail, if its kind has one."""
        if keys["target"] == "minutes":
            skewed = {"target": "loss", "scenarios": {}, "models": {"m0": {"column": "10.5 + 0.1 * x"}}}
            return keys | skewed | ({"costs": {"over": 2, "under": 2}} if "costs" in keys else {})
        if keys["target"] != "y":
            return keys
        inverted = {"models": {"m0": {"column": "1.01 - p" if "loss" not in keys else "0.99 - 0.9 * p"}}}
        repeated = {"data": keys["data"].loc[keys["data"].index.repeat(3)].rename(columns={"order": "order_id"})}
        if "case" in keys:
            repeated = {}
        faults = {"features": ["x", "refund"]}, {"target": "late_y"}, {"target": "typed_y"}, inverted, repeated
        return keys | self.pick(*faults)

    def with_a_conflicting_key(self, keys):
        """Return the study with a key that may not go with the others, so that `check` may refuse it."""
        return keys | self.pick(
            {"events": {"by": "store", "time": "day", "every": "4d"}},
            {"case": ["order"]},
            {"count": "n"},
            {"weight": "w"},
            {"prevalence": 0.05},
            {"exposure": "years"},
            {"acted": "held"},
            {"volume": {"count": 50, "per": "day"}},
            {"validation": {"test": 1.0}},
            {"validation": {"test": "cross", "group": "customer", "folds": 2}},
            {"period": {"column": "day", "every": "week"}},
        )

    def row_meaning(self, keys):
        """Return a key that weights or combines rows, such as `count` or `case`, and that suits the study."""
        quantiles = any("quantiles" in option for option in keys["models"].values())
        if keys["kind"] == "forecast":
            return {} if quantiles else {"totals": self.pick({"periods": keys["horizon"]}, {"by": []})}
        choices = [{"count": "n"}]
        if "prevalence" not in keys:
            choices += [{"weight": "w"}] * ("batch" not in keys.get("limits", {}))
            choices += [{"events": {"by": "store", "time": "day", "every": "4d"}}] * (
                keys["target"] in ("y", "lost") and keys["kind"] != "experiment" and "loss" not in keys
            )
        if keys["target"] in ("y", "minutes") and not quantiles:
            choices.append({"case": ["order"]})
        return self.pick(*choices)

    def validation(self, keys):
        """Return a `validation` table that suits the study's options."""
        options = [*keys["models"].values(), *keys["baselines"].values()]
        needs_training = any("estimator" in option or option.get("column") in ("x", "points") for option in options)
        if not needs_training and keys["kind"] != "experiment" and self.rng.random() < 0.3:
            return {"test": 1.0}
        return {"folds": 2} | self.pick(
            {},
            {"time": False, "group": False},
            {"test": 0.5},
            {"test": "cross"},
            {"test": 0.4, "time": "day"},
            {"test": 0.5, "group": "customer"},
            {"test": 0.5, "repeats": 2},
            {"test": "noise > 0.5"},
        )

    def options(self, candidates, incumbents, fallbacks):
        """Return models, baselines and perhaps an incumbent. An option on a column with gaps gets a fallback."""
        baselines = self.maybe(0.6, old=dict(self.pick(*incumbents)))
        count = self.pick(*[0] * len(baselines), 1, 1, 2)
        models = {f"m{k}": dict(self.pick(*candidates)) for k in range(count)}
        for name, option in (models | baselines).items():
            if "gappy" in str(option.get("column")):
                option["fallback"] = self.pick(*fallbacks, *(other for other in baselines if other != name))
        keys = {"models": models, "baselines": baselines}
        return keys | ({"incumbent": "old"} if baselines and (not models or self.pick(True, True, False)) else {})

    def limits(self, *keys):
        """Return capacity limits on some of these keys, perhaps by batch."""
        limits = self.maybe(0.35, **{key: self.pick(0.2, {"count": 30, "per": "week"}) for key in keys})
        limits |= self.maybe(
            0.5 * bool(limits), batch=self.pick({"column": "day", "every": "week"}, {"column": "region"})
        )
        if "every" in limits.get("batch", ()) and limits.get("flagged") == 0.2:
            limits["flagged"] = {"count": 4, "per": "batch"}
        return limits

    def binary(self):
        costs = {
            "false_positive": 5,
            "false_negative": self.pick(20, "amount"),
            **self.maybe(review=2, success_rate=0.7, review_accuracy=0.9),
        }
        costs |= self.maybe(0.5 * ("success_rate" in costs), action=1)
        band = [{"column": "p", "band": [0.2, 0.5]}] * ("review" in costs)
        candidates = [{"column": name} for name in ("p", "x", "noise", "flag", "gappy_p")] + band
        candidates += [
            {"column": "points", "reversed": True},
            {"rule": "x > 0.5"},
            {"estimator": "sklearn.linear_model.LogisticRegression"},
        ]
        incumbents = [
            {"column": "p", "threshold": 0.6},
            {"column": "gappy_p", "threshold": 0.3},
            {"column": "points", "reversed": True, "threshold": 600},
            {"rule": "z > 0"},
            *band,
        ]
        keys = {
            "kind": "classification",
            "target": "y",
            "costs": costs,
            "limits": self.limits("flagged", *["reviewed"] * ("review" in costs)),
        }
        keys |= self.options(
            candidates, incumbents, ["flag_none", "flag_all", *["by_stake"] * (costs["false_negative"] == "amount")]
        )
        keys |= self.maybe(
            decide=self.pick("gain", "score"), present="profit", grades=[0.2, 0.5], actions={"act": "call"}
        )
        keys |= self.maybe(positive_unit=["loss", "losses"])
        scenarios = self.maybe(
            dear={"false_negative": 60 if costs["false_negative"] == 20 else "3 * amount"},
            roomy={"limits": {"flagged": 0.5}, "extra_cost": {"amount": 0.1, "per": "row"}},
        )
        if "success_rate" in costs and self.pick(True, False):
            keys |= {"target": "lost", "acted": "held"}
        elif "batch" not in keys["limits"]:
            keys |= self.maybe(prevalence=0.1)
        if "review" not in costs and "acted" not in keys and self.pick(True, False):
            return self.without_costs(keys)
        return keys | {"scenarios": scenarios}

    def without_costs(self, keys):
        """Return a binary study with a harm ratio, stated or assumed, in place of its costs."""
        keys = {key: value for key, value in keys.items() if key not in ("costs", "decide", "present")}
        keys["limits"] = keys["limits"] | ({"flagged": 0.2} if "flagged" in keys["limits"] else {})
        for option in (*keys["models"].values(), *keys["baselines"].values()):
            if option.get("fallback") == "by_stake":
                option["fallback"] = "flag_none"
        return keys | self.maybe(0.5, harm_ratio=self.pick(1, 6), scenarios={"grave": {"harm_ratio": 20}})

    def multiclass(self):
        costs = {
            "error": self.pick(5, "0.1 * amount"),
            **self.maybe(0.6, review=1),
            **self.maybe(matrix={"a": {"b": 12}}),
        }
        priced = self.pick(True, True, True, False)
        scores = {"column": {label: f"p_{label}" for label in CLASSES}}
        candidates = [scores, {"column": "routed"}, {"column": "gappy_routed"}]
        options = self.options(
            [*candidates, {"estimator": "sklearn.naive_bayes.GaussianNB"}],
            candidates,
            ["always_a", *["review_all"] * (priced and "review" in costs)],
        )
        keys = {
            "costs": costs,
            "limits": self.limits(*["reviewed"] * ("review" in costs)),
            "scenarios": self.maybe(dear={"error": 9}),
        }
        return {"kind": "classification", "target": "desk", **options, **(keys if priced else {})}

    def numeric_target(self, fallback):
        """Return the target, options and costs that a regression and a forecast share."""
        columns = [{"column": "guess"}, {"column": "gappy_guess"}, {"rule": "10 + z"}]
        candidates = [*columns, {"column": "guess", "quantiles": {"0.5": "guess", "0.9": "amount"}}]
        options = self.options([*candidates, {"estimator": "sklearn.linear_model.Ridge"}], columns, [fallback])
        return {"target": "minutes", **options} | self.pick(
            {},
            {"costs": {"over": 1, "under": 1}},
            {"costs": {"over": 1, "under": self.pick(4, "0.1 * amount")}, "scenarios": self.maybe(dear={"over": 3})},
            {"costs": {"formula": "max(actual - predicted, 0) * amount + abs(actual - predicted)"}},
        )

    def regression(self):
        return {"kind": "regression", **self.numeric_target("median")}

    def judged_by_loss(self):
        """Return a study that is judged by a loss rather than by costs."""
        columns = [{"column": "0.9 * p + 0.01"}, {"column": "0.01 + 0.9 * gappy_p"}]
        if self.pick(True, False):
            keys = {"kind": "classification", "target": "y", "loss": self.pick("log", "brier")}
            fitted = "sklearn.linear_model.LogisticRegression"
        else:
            keys = {"kind": "regression", "target": "claims", "loss": self.pick("squared", "poisson", {"tweedie": 1.5})}
            keys, fitted = keys | self.maybe(0.7, exposure="years"), "sklearn.linear_model.PoissonRegressor"
        return keys | self.options([*columns, {"estimator": fitted}], columns, ["mean"])

    def forecast(self):
        keys = {"kind": "forecast", "time": "week", "series": ["store"], "season": 4, "horizon": self.pick(1, 4)}
        keys |= {"validation": {"test_windows": 4, "folds": self.pick(0, 2), **self.maybe(gap=1)}}
        return keys | self.numeric_target("last") | self.maybe(derive={"trend": True, "lags": [1]}, anonymous=True)

    def experiment(self):
        arms = self.pick(
            {"target": "left", "acted": "called", **self.maybe(0.5, probability=0.5)},
            {"target": "lost", "acted": "held", "probability": "0.7 * (p >= 0.25)"},
        )
        candidates = [{"column": "p"}, {"column": "gappy_p"}, {"rule": "x > 0"}, {"column": "flag"}]
        candidates += [{"estimator": "sklearn.tree.DecisionTreeClassifier", "params": {"max_depth": 2}}]
        options = self.options(candidates, [{"column": "p", "threshold": 0.25}, {"rule": "z > 0"}], ["flag_none"])
        keys = {
            "costs": {"action": self.pick(1, 30), "outcome": self.pick(100, "3 * amount")},
            "limits": self.limits("flagged"),
            **self.maybe(empty=0),
        }
        return {"kind": "experiment", **arms, **options, **keys, "scenarios": self.maybe(dear={"action": 10})}

    def multi_arm_experiment(self):
        columns = [{"column": {"a": "3 * x", "b, c": "2 + 0 * x"}}, {"column": "picked"}, {"column": "gappy_picked"}]
        options = self.options([*columns, {"estimator": "sklearn.linear_model.Ridge"}], columns, ["always_a"])
        action = self.pick(0.5, {"a": 1, "b, c": "0.05 * amount"}, {"none": 0.1, "a": 9, "b, c": 9})
        keys = {"costs": {"action": action, "outcome": -1}, "limits": self.limits("flagged")}
        keys |= self.maybe(probability=self.pick(0.33, {"a": 1 / 3, "b, c": "1 / 3 + 0 * x"}))
        keys |= {"scenarios": self.maybe(0.5, dear={"action": self.pick(3, {"a": 3})})}
        return {"kind": "experiment", "target": "spent", "acted": "offer", "control": "none", **options, **keys}
