"""Credentials. Each cloud's own library finds them, and is imported when one is first needed.

renewal.py      keeps a credential fresh, for all requests at once
aws.py          botocore's chain
sigv4.py        AWS's signature
google.py       Application Default Credentials
entra.py        Azure's chain
federation.py   the first party's exchange of a workload's identity token
"""
