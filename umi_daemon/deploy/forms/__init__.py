"""What the values of a row mean: one form for each trainer, and one for the full export."""

from .form import Form
from .full import FullForm
from .groot import GrootForm
from .lerobot import LerobotForm
from .umi import UmiForm

FORMS: dict[str, type[Form]] = {
    "full": FullForm,
    "lerobot": LerobotForm,
    "umi": UmiForm,
    "groot": GrootForm,
}
