"""The stand-in model, as an inbox's."""

from eval.common.stand_in import KEY, Raw, StandIn, envelope, verdict

__all__ = ["Model", "Raw", "envelope", "verdict"]


class Model(StandIn):
    """`with Model(lambda question: verdict(deadline="2027-01-15")) as model: model.add_to(inbox)`

    `model.answer` may be replaced at any time. It gives an object, a text, or a `Raw` response.
    `model.questions` has each request: its `api`, `headers`, `body`, `system`, `user` and `fences`,
    and its `thread`, a list of {from, name, ours, at, subject, attachments, body, cut_short}.
    """

    def add_to(self, inbox, api="openai", **keys):
        key = inbox.secret("MODEL_KEY", KEY)
        inbox.config["model"] = {"api": api, "name": "stand-in", "url": self.url, "key": key} | keys
        return self

    def asked_about(self, words):
        return [question for question in self.questions if words in question.text]
