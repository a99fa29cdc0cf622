"""Random schemas, evolutions and deletes, against plain Python."""

import pytest
import worker_oracle as oracle


def add_input(job, dice, schema):
    rows = [oracle.random_value(dice, schema) for _ in range(dice.choice([0, 1, 9, 60]))]
    job.add(
        oracle.to_table(schema, rows),
        row_group_size=dice.choice([7, 1000]),
        store_schema=dice.random() < 0.5,
        store_decimal_as_integer=dice.random() < 0.5,
        use_dictionary=dice.random() < 0.5,
        data_page_version=dice.choice(["1.0", "2.0"]),
    )
    return rows


def add_deletes(job, dice):
    """Returns the paths and positions that take effect."""
    paths = [file["path"] for file in job.inputs]
    pairs = [(dice.choice(paths), dice.randint(-2, 62)) for _ in range(dice.randrange(80))]
    listed_by = [file for file in job.inputs if dice.random() < 0.7]
    job.delete(pairs, listed_by, row_group_size=20)
    return {pair for pair in pairs if pair[0] in [file["path"] for file in listed_by]}


@pytest.mark.parametrize("round_", range(10))
def test_rows_schema_and_metrics_are_as_the_oracle_says(make_job, dice, long, round_):
    for _ in range(300 if long else 10):
        job, schemas = make_job("local"), oracle.Schemas(dice)
        schema, rows = schemas.struct(), {}
        for _ in range(dice.randint(1, 4)):
            added = add_input(job, dice, schema)
            rows |= {(job.inputs[-1]["path"], n): row for n, row in enumerate(added)}
            schema = schemas.evolve(schema) if dice.random() < 0.7 else schema
        deleted = set().union(*(add_deletes(job, dice) for _ in range(dice.randrange(3))))
        expected = [oracle.project(schema, row) for at, row in rows.items() if at not in deleted]
        properties = {
            "write.metadata.metrics.default": "full",
            "write.parquet.row-group-size-bytes": dice.choice(["500", "134217728"]),
        }
        if not expected:
            assert job.run(schema["fields"], properties)["deleted"] == len(rows)
            continue

        table = job.rewrite(schema["fields"], properties)

        # As text, NaN equals NaN and the two zeros differ.
        assert repr(oracle.from_table(schema, table)) == repr(expected)
        assert oracle.written_ids(job.parquet) == list(oracle.declared_ids(schema))
        assert all(entry.pop("bytes") > 0 for entry in job.metrics.values())
        assert job.metrics == oracle.expected_metrics(schema, expected)
