import sys

import pytest

from infra.stack.processes import run

pytestmark = pytest.mark.slow


def test_memline_itself_imports_no_framework():
    code = "import sys, memline.cli, memline.integrations; from memline import *; print(*sys.modules)"

    modules = run([sys.executable, "-c", code]).split()

    assert "memline.client.clients" in modules
    assert [name for name in modules if "agent_framework" in name] == []


def test_without_the_framework_the_error_says_what_to_install():
    code = """
import sys
sys.modules["agent_framework"] = None
try:
    import memline.integrations.agent_framework
except ImportError as error:
    print(error)
"""
    assert "not installed: pip install 'memline[agent-framework]'" in run([sys.executable, "-c", code])


def test_the_betas_store_points_to_its_successor():
    with pytest.raises(ImportError, match="use MemlineHistoryProvider"):
        from memline.integrations.agent_framework import MemlineChatMessageStore  # noqa: F401
