"""Any computer: its CPU, memory, heat and power supplies."""
