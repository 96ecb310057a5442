"""Targets other than `all`, and the handlers that run before and after the jobs."""


for study in STUDIES.jobs:

    rule:
        """Bring one study up to date."""
        name:
            f"study_{study}"
        input:
            STUDIES.receipts(study),
        message:
            f"{study} is up to date."


rule sweep:
    """Run the parameter sweep of every study."""
    input:
        expand("reports/{study}/sweep.csv", study=STUDIES.jobs),


# The drivers are unknown until the recordings are read, so `agents` outputs a directory, and
# Snakemake allows no other rule an output inside it. A rule named like the file stands in.
for agent_file in STUDIES.list_agent_file_targets():

    rule:
        """Bring one agent file up to date, without validation or the report."""
        name:
            agent_file
        input:
            os.path.dirname(os.path.normpath(agent_file)),
        localrule: True
        run:
            STUDIES.check_agent_file(rule)


onstart:
    STUDIES.prepare_run()


onsuccess:
    STUDIES.print_summaries()
