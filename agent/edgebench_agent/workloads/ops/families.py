"""The operations by name, in the families that the report shows."""

ACTIVATIONS = ("relu", "sigmoid", "tanh", "gelu", "silu")
FAMILIES = {
    "arithmetic": ("add", "sub", "mul", "div", "neg", "abs", "sqrt", "exp", "log", "fma"),
    "activation": tuple(name + suffix for name in ACTIVATIONS for suffix in ("", "_backward")),
    "encoding": ("sin", "cos", "fourier_features", "positional_encoding"),
    "reduction": ("sum", "mean", "max", "min"),
}
FAMILY_OF = {op: family for family, names in FAMILIES.items() for op in names}
