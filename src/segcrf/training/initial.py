"""Going on from a trained model."""

from segcrf.bundle.config import Config
from segcrf.errors import SegcrfError
from segcrf.features.featurizer import Featurizer
from segcrf.files import PathLike
from segcrf.runtime import Tagger, load


def open_initial(source: PathLike | Tagger | None, has_knowledge: bool) -> Tagger | None:
    if source is None:
        return None
    if has_knowledge:
        raise SegcrfError("With --init a model keeps its own vectors, clusters and gazetteers. Leave those out.")
    tagger = source if isinstance(source, Tagger) else load(source)
    if len(tagger.model.members) > 1:
        raise SegcrfError("--init cannot take an ensemble. Go on from each member, then join them again.")
    return tagger


def inherit_featurizer(plain: Featurizer, initial: Tagger | None) -> Featurizer:
    """Give a new featuriser the initial model's tables, once it is clear that the two networks have one shape."""
    if initial is None:
        return plain
    member = initial.model.members[0]
    before, after = _architecture(member.config), _architecture(plain.config)
    for name in before:
        if before[name] != after[name]:
            raise SegcrfError(
                f"--init cannot change {name} from {before[name]} to {after[name]}. "
                "Leave out --preset, and any setting that shapes the network."
            )
    if (member.feature_names is None) != (plain.feature_names is None):
        raise SegcrfError(
            f"The initial model was trained {'without' if member.feature_names is None else 'with'} token features, "
            "and the new data must match. Check --columns."
        )
    return Featurizer.from_tables(plain.config, plain.feature_names, member.tables)


def _architecture(config: Config) -> dict[str, object]:
    sections = config.model_dump(include={"features", "embedder", "encoder", "head"})
    return {
        f"{section}.{name}": value
        for section, settings in sections.items()
        for name, value in settings.items()
        if name not in ("dropout", "expected_columns")
    }
