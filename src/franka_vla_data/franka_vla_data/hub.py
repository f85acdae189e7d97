"""Uploading a dataset to the Hugging Face Hub."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import RevisionNotFoundError

from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.output import locked
from franka_vla_data.info import read_info

UPLOADED = ["meta/*", "data/*", "videos/*", "details/*", "labels/*", "README.md", "LICENSE*"]
"""Whatever else lies in the folder stays on this machine."""
_HIDDEN = [".*", "*/.*"]


def push_dataset(root: Path, repo_id: str, *, public: bool = False, update: bool = False) -> str:
    """Upload, set the tag by which lerobot finds the format, and return the dataset's address."""
    version = read_info(root).codebase_version
    if get_token() is None:
        raise InputError("You are not logged in to the Hub. Run `hf auth login`, or set HF_TOKEN.")
    api = HfApi()
    with locked(root):
        try:
            url = api.create_repo(repo_id, repo_type="dataset", private=not public, exist_ok=True)
            _require_consent(api, url.repo_id, public, update)
            api.upload_folder(
                repo_id=url.repo_id,
                repo_type="dataset",
                folder_path=root,
                allow_patterns=UPLOADED,
                ignore_patterns=list(_HIDDEN),
                commit_message="Upload the dataset",
            )
            with suppress(RevisionNotFoundError):
                api.delete_tag(url.repo_id, tag=version, repo_type="dataset")
            api.create_tag(url.repo_id, tag=version, repo_type="dataset")
        except FrankaVlaError:
            raise
        except Exception as error:  # its HTTP and storage libraries share no narrower class
            cause = " ".join(str(error).split())[:300]
            raise FrankaVlaError(
                f"The upload to {repo_id} failed ({cause}). Check the name, the network, and that "
                "your token may write there. If it had begun, --update continues it."
            ) from error
    return str(url)


def _require_consent(api: HfApi, repo_id: str, public: bool, update: bool) -> None:
    """The repository may have existed, and then keeps its visibility and its files."""
    found = api.dataset_info(repo_id)
    if not found.private and not public:
        raise InputError(
            f"{repo_id} is public, so nothing was uploaded. "
            "Choose another name, or give --public to publish the dataset there."
        )
    if found.private and public:
        raise InputError(
            f"{repo_id} exists and is private, so nothing was uploaded. "
            "Leave --public out, or first make it public in its settings on the Hub."
        )
    if not update and any(file.rfilename != ".gitattributes" for file in found.siblings or []):
        raise InputError(
            f"{repo_id} already has files, so nothing was uploaded. "
            "Choose another name, or give --update to replace those with the same names."
        )
