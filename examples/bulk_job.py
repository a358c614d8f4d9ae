"""Labels many reviews through batches. Stop it at any moment, and run it again to go on."""

from collections import Counter

from thinwire import bulk

REVIEWS = {f"review-{n}": f"Order {n} came {n % 4} days late." for n in range(1, 201)}


def requests():
    """A generator will do, so the rows need not fit in memory. So will a file's name."""
    for review_id, text in REVIEWS.items():
        params = {
            "model": "claude-haiku-5-5",
            "max_tokens": 200,
            "system": "Is this review positive, neutral or negative? Answer with that word.",
            "messages": [{"role": "user", "content": text}],
        }
        yield {"custom_id": review_id, "params": params}


status = bulk.run(requests(), "labels.jsonl", batch=True, max_usd=0.50)
print(f"{status.succeeded} of {status.rows} reviews are labelled, for ${status.usd:.4f}")

labels = Counter(
    line.result.message.text if line.result.type == "succeeded" else f"({line.result.type})"
    for line in bulk.read_results(status.output)
)
for label, count in labels.most_common(3):
    print(count, label)
