"""What stands before the API on each platform: its paths, its authentication and its errors.

base.py     the first party's, which the others differ from
aws.py      Bedrock's two, and Claude Platform on AWS
google.py   Vertex, and Claude on Google Cloud
azure.py    Foundry
"""

from typing import Final

from thinwire.simulator.fronts.aws import AwsFront, BedrockFront, MantleFront
from thinwire.simulator.fronts.azure import FoundryFront
from thinwire.simulator.fronts.base import Front
from thinwire.simulator.fronts.google import GoogleFront, VertexFront

FRONTS: Final[dict[str, type[Front]]] = {
    "anthropic": Front,
    "bedrock": BedrockFront,
    "bedrock-mantle": MantleFront,
    "anthropic-aws": AwsFront,
    "vertex": VertexFront,
    "anthropic-google": GoogleFront,
    "foundry": FoundryFront,
}
