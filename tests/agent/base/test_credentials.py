import pytest

from edgebench_agent.base.credentials import mask_credentials
from edgebench_agent.core.case import case_id
from edgebench_agent.views.cases import case_label

COMMANDS = [
    "true --token {}",
    "serve --api-key={} --port 80",
    "serve --hf_token '{} and more'",
    'serve --password "one, {}"',
    "DB_PASSWORD={} ./infer",
    'curl -H "Authorization: Bearer {}" localhost',
    "curl -H 'X-Api-Key: {}' localhost",
    "curl -u me:{} localhost",
    """curl -d '{{"api_key": "{}"}}' localhost""",
    "git clone https://me:{}@example.invalid/x",
    "curl 'localhost/?access_token={}&x=1'",
    "./login sk-proj-0123456789abcdef{}",
]


def shown(params):
    return [
        mask_credentials(case_id("command", params)),
        case_label("command", params),
        mask_credentials(params["run"]),
    ]


@pytest.mark.parametrize(
    "params",
    [
        *(lambda secret, run=run: {"run": run.format(secret)} for run in COMMANDS),
        lambda secret: {"run": "true", "env": {"HF_TOKEN": secret, "N": "2"}},
        lambda secret: {"run": "true", "env": {"PASSWORD": f"two words {secret}"}},
        lambda secret: {"run": "true", "env": {"OPENAI_KEY": f"{secret},0123456789"}},
    ],
)
def test_a_credential_is_masked_and_two_cases_stay_two(params):
    first, second = shown(params("S3CR3T")), shown(params("0TH3R"))
    assert not [text for text in first if "S3C" in text or "R3T" in text]
    assert first[0] != second[0]
    assert first[0].startswith("command[")
    assert first[0].endswith("]")
    assert mask_credentials(first[0]) == first[0]


@pytest.mark.parametrize(
    "text",
    [
        "llm[model=m.gguf,new_tokens=128,prompt_tokens=1024]",
        "python[args.eos_token=50256,args.key=value,file=tokenizer.py]",
        "command[env.TOKENIZERS_PARALLELISM=false,env.USE_TOKEN=1,run=./infer --max-tokens 4096 --token-file a]",
        'serve --token "$API_TOKEN" --auth none --key ./certificates/a.pem --no-password --port 80',
        "docker run -u 1000:1000 image sort --key 2 http://localhost:8080/a",
        "the token is not valid",
    ],
)
def test_other_text_is_left_alone(text):
    assert mask_credentials(text) == text
