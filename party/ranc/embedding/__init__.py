"""Local voting multi-view embedding, for feature groups that one owner holds."""

from ranc.embedding.estimator import LocalVotingEmbedding

__all__ = ["LocalVotingEmbedding"]
