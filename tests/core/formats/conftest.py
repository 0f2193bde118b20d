import pytest
import splatlod


@pytest.fixture
def saved(tmp_path):
    """Put bytes in a file, and give its path."""

    def save(name, data):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    return save


@pytest.fixture
def opened(saved):
    """Read bytes as a file of this name."""
    return lambda name, data: splatlod.read(saved(name, data))


@pytest.fixture
def refusal(opened):
    """The message with which such a file is refused. It must name the file."""

    def refuse(name, data):
        with pytest.raises(splatlod.SplatFileError) as caught:
            opened(name, data)
        assert name.split("/")[-1] in str(caught.value)
        return str(caught.value)

    return refuse


@pytest.fixture
def written(tmp_path):
    """The bytes that the library writes under this name."""

    def write(name, splats, **options):
        splatlod.write(splats, tmp_path / f"written-{name}", **options)
        return (tmp_path / f"written-{name}").read_bytes()

    return write
