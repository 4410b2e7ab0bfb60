"""What can be trained. This list needs no library, so `train --help` can show it anywhere."""

from dataclasses import dataclass


@dataclass(frozen=True)
class System:
    """What `train` calls a recipe: one network, or several that are trained in turn."""

    summary: str
    parts: str
    """Each network's `Recipe` in this package, as `module.Class`, with spaces between."""


SYSTEMS = {
    "finder": System("The engine's own face finder", "finder.FinderRecipe"),
    "reader": System("The engine's own reader; learns from the finder's mistakes", "reader.ReaderRecipe"),
    "glance": System("Spares the reader the easy faces; learns from the reader", "glance.GlanceRecipe"),
    "embedder": System("The engine's own recogniser; learns from a teacher's vectors", "embedder.EmbedderRecipe"),
    "yolo-csp": System("One-stage detector of mask, no mask and incorrect", "yolo.YoloRecipe"),
    "resnet34": System("Classifier of proper wear, behind a finder", "densenet.ResNetRecipe"),
    "densenet-spp": System("The same with DenseNet-121", "densenet.DenseNetRecipe"),
    "mobilenet-finder": System("A face finder to compare with yolo-csp", "densenet.MobileFinderRecipe"),
    "mtcnn": System(
        "Face finder in three parts: pnet, rnet, onet", "mtcnn.PNetRecipe mtcnn.RNetRecipe mtcnn.ONetRecipe"
    ),
    "cascade": System("Mask or not (v3a), then qualified or not (v3b)", "cascade.ScreenRecipe cascade.QualifierRecipe"),
    "deepmasknet": System("Ten-layer classifier of mask or not", "deepmasknet.DeepMaskRecipe"),
    "deepmasknet-names": System("The same, naming masked people of a closed set", "deepmasknet.NamingRecipe"),
    "maskdetect": System("Small classifier of mask or not, for int8 devices", "maskdetect.MaskDetectRecipe"),
    "inception-v3": System("A large baseline for maskdetect", "maskdetect.BaselineRecipe"),
}
