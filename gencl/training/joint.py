"""The fitted method's joint pass: a search over all rules of the shared agent."""

from dataclasses import replace

from gencl.config.stage_config import WholeAgentConfig
from gencl.training.finalization import finalize_result
from gencl.training.groups import merge_driver_agents, split_driver_agents
from gencl.training.results import TrainingResult
from gencl.training.trainer import Trainer
from gencl.training.whole_agent import evolve_agent


def run_joint_pass(trainer: Trainer[WholeAgentConfig], previous: TrainingResult) -> TrainingResult:
    """Search each rule once more, because rules that are good separately can be poor together."""
    drivers = trainer.group_drivers
    agent = merge_driver_agents(previous, drivers)
    task = trainer.build_task(agent, group_drivers=drivers)
    evolved = evolve_agent(trainer, agent, task)
    result = replace(
        split_driver_agents(trainer, evolved.agent, drivers),
        curves=evolved.curves,
        front=evolved.front,
    )
    return finalize_result(trainer, result, fallback=previous.agent, simplify=True)
