import torch


def build(device, batch, width=1024):
    layer = torch.nn.Linear(width, width).to(device).requires_grad_(False)
    x = torch.randn(batch, width, device=device)

    def run():
        return layer(x).relu()

    run.flops = 2 * batch * width * width
    run.items = batch
    return run
