from evaluation.sandbox.types import Caps, Cause, Command, SandboxFault

__all__ = ["Caps", "Cause", "Command", "SandboxFault"]
