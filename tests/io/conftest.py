from tests.methods.conftest import method  # noqa: F401
