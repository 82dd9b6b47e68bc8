"""Any server with OpenAI's API, such as vLLM or MLC. The worker is a plain process."""
