"""Frees the space of a checkpoint in the hub's cache."""

from huggingface_hub import CacheNotFound, scan_cache_dir

from asr_runtime.store.names import HubModel


def delete_download(model: HubModel) -> int:
    """Returns the bytes that were freed. Other revisions, which other programs may use, stay."""
    try:
        cache = scan_cache_dir()
    except CacheNotFound:
        return 0
    wanted = model.revision or "main"
    commits = [
        revision.commit_hash
        for repository in cache.repos
        for revision in repository.revisions
        if repository.repo_id == model.repository
        and wanted in (*revision.refs, revision.commit_hash)
    ]
    deletion = cache.delete_revisions(*commits)
    deletion.execute()
    return deletion.expected_freed_size
