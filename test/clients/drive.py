"""Drives the server at the given URL with PyPI's ksql-python-ng, and prints what it saw as JSON."""
import json
import sys

from ksql import KSQLAPI
from ksql.errors import KSQLError

client = KSQLAPI(sys.argv[1], timeout=120)
seen = {}


def lines(chunks):
    return (json.loads(line) for chunk in chunks for line in chunk.splitlines())


created = client.ksql("CREATE STREAM py_sales (fruit STRING KEY, qty INT) WITH (KAFKA_TOPIC='py', VALUE_FORMAT='JSON')")
seen["created"] = created[0]["commandStatus"]["status"]
client.ksql("CREATE TABLE py_totals AS SELECT fruit, SUM(qty) AS total FROM py_sales GROUP BY fruit")

push = lines(client.query("SELECT * FROM py_sales EMIT CHANGES", use_http2=True))
header = next(push)
seen["acks"] = client.inserts_stream("py_sales", [{"fruit": "kiwi", "qty": 2}, {"fruit": "kiwi", "qty": 3}])
seen["pushed"] = [next(push), next(push)]
seen["closed"] = client.close_query(header["queryId"])
seen["afterClose"] = list(push)

settled = {"freshet.query.wait.for.writes": "true"}
seen["pulled"] = list(lines(client.query("SELECT * FROM py_totals WHERE fruit = 'kiwi'", stream_properties=settled)))[1:]
try:
    client.ksql("DESCRIBE nothing")
except KSQLError as error:
    seen["errorCode"] = error.error_code
print(json.dumps(seen))
