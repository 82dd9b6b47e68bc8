"""Every workload, by the name that plans use."""

from edgebench_agent.workloads import command, matmul, memory, ops, pinn, python

WORKLOADS = {
    workload.name: workload
    for workload in (
        matmul.WORKLOAD,
        pinn.WORKLOAD,
        ops.WORKLOAD,
        memory.WORKLOAD,
        python.WORKLOAD,
        command.WORKLOAD,
    )
}
