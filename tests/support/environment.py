"""An environment in which nothing can find a real key, use a proxy, send a trace or ask a cloud."""

import os

_PREFIXES = (
    *("ANTHROPIC_", "LANGSMITH_", "LANGCHAIN_", "AWS_", "BOTO_", "GOOGLE_", "GCLOUD_", "GCE_"),
    *("CLOUDSDK_", "CLOUD_ML_", "AZURE_", "IDENTITY_", "MSI_", "IMDS_"),
)
NO_CLOUD = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "BOTO_CONFIG": os.devnull,
    "NO_GCE_CHECK": "true",
    "CLOUDSDK_CONFIG": os.devnull,
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
}


def seal():
    for name in list(os.environ):
        if name.startswith(_PREFIXES) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(NO_CLOUD)
