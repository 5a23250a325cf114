"""What the values of a row mean: a form for each trainer, the full export and joint space."""

from .form import Form
from .full import FullForm
from .groot import GrootForm
from .joints import GrootJointForm, JointForm
from .lerobot import LerobotForm
from .umi import UmiForm

FORMS: dict[str, type[Form]] = {
    "full": FullForm,
    "lerobot": LerobotForm,
    "umi": UmiForm,
    "groot": GrootForm,
}
JOINT_FORMS: dict[str, type[JointForm]] = {"joints": JointForm, "groot-joints": GrootJointForm}
