"""What users choose from. Imports nothing, so that the command's help and the panel open at once."""

VERTEBRAE = {"T10": -2, "T11": -1, "T12": 0, "L1": 1, "L2": 2, "L3": 3, "L4": 4, "L5": 5, "S1": 6}
TARGETS = ("T12", "L1", "L2", "L3", "L4", "L5")
DEFAULT_TARGET = "L3"
TISSUE_METHODS = ("hu", "fuzzy", "narrow-visceral")
CUTOFF_NAMES = ("derstine", "van-der-werf")
DEFAULT_CUTOFF = CUTOFF_NAMES[0]
SELECTORS = ("bpr", "registration")
DEFAULT_RESNET = "timm/resnet18.tv_in1k"
DEFAULT_VGG = "timm/vgg16.tv_in1k"
