"""What this machine can run, for lessons that must finish on any."""

from irexplorer.errors import Error


def has_vulkan(purpose: str | None = None) -> bool:
    """Whether there is a Vulkan device. If not, print that `purpose`, as in "timing the GPU", is skipped."""
    from irexplorer.runtime import vulkan

    try:
        vulkan.adapters()
    except Error:
        if purpose:
            print(f"Skipped: {purpose}. There is no Vulkan device here; `irx doctor` says how to get one.")
        return False
    return True
