import graphlib
from importlib import import_module

import grimp
import pytest

import workbench as wb


def test_no_module_imports_itself_by_any_route():
    graph = grimp.build_graph("workbench", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(graph.modules)


@pytest.mark.parametrize("name", ["basis", "priors", "plots", "datasets"])
def test_the_public_modules_can_be_imported_from(name):
    assert import_module(f"workbench.{name}") is getattr(wb, name)
