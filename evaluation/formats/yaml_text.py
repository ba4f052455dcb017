"""Reads YAML that users wrote."""

from typing import Any

import yaml


class Loader(yaml.SafeLoader):
    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        """An escape may give half of a character, which no file or database takes. Two halves are joined."""
        try:
            return super().construct_scalar(node).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise yaml.MarkedYAMLError(problem="found half of a character", problem_mark=node.start_mark) from None

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """PyYAML does not check that a value fits its tag, as in `!!bool maybe`, and fails in many ways if not."""
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError, OverflowError):
            problem = f"found a value that is no {node.tag.rpartition(':')[2]}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None


def load_yaml(text: str, loader: type[Loader] = Loader) -> Any:
    """Raises ValueError."""
    try:
        return yaml.load(text, loader)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except (yaml.YAMLError, OverflowError) as error:
        raise ValueError(" ".join(str(error).split())) from error
