"""Why something was, or was not, done to an op, in the words of the code that decided.

Nothing is reasoned out here. An op is followed by its lineage to each pass that recorded a decision, and the
answer is what that pass said of the ops that stood for it there. If none spoke, the answer says so.
"""

from irexplorer.trace.why.answers import Answer, Answers, Grounds
from irexplorer.trace.why.choosing import chosen_op
from irexplorer.trace.why.evidence import Evidence, declined_in
from irexplorer.trace.why.fusion import about_pair
from irexplorer.trace.why.single import about_op

__all__ = ["Answer", "Answers", "Evidence", "Grounds", "about_op", "about_pair", "chosen_op", "declined_in"]
