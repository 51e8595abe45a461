# Public benchmarks. data/README.md explains the fields, and docs/benchmarks.md the tasks.
math:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/math_test.jsonl
  path: benchmarks/math/math_test.jsonl
  sha256: 343361223de598f1a8ca101edd5d4a063b8152a3ae80f845855b0d8cfb858e5c
  licence: Disputed (MIT repository; problems owned by the competitions and Art of Problem Solving)
  credit: >-
    Hendrycks et al., Measuring Mathematical Problem Solving With the MATH Dataset, arXiv 2103.03874. This
    file is from LINs-lab/MASArena.
  may_redistribute: false

math_dev:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/math_validate.jsonl
  path: benchmarks/math/math_validate.jsonl
  sha256: 0ade63e8c9fe01fb8964fa22f73423be5e1c78addc9942808de464cabab188c0
  licence: Disputed (MIT repository; problems owned by the competitions and Art of Problem Solving)
  credit: >-
    Hendrycks et al., Measuring Mathematical Problem Solving With the MATH Dataset, arXiv 2103.03874. This
    file is from LINs-lab/MASArena.
  may_redistribute: false

math500:
  url: https://raw.githubusercontent.com/openreasoner/openr/54ae004c69623ebb9a97b22211d6b236033a710d/envs/MATH/dataset/test500.jsonl
  path: benchmarks/math/math500.jsonl
  sha256: 5a424d924a5f09323bb008b487e6971210dc5b2846db0699c777cd53982f08eb
  licence: Disputed (MIT repository; problems owned by the competitions and Art of Problem Solving)
  credit: >-
    Hendrycks et al., Measuring Mathematical Problem Solving With the MATH Dataset, arXiv 2103.03874. The
    subset is that of Lightman et al., arXiv 2305.20050. This file is from openreasoner/openr.
  may_redistribute: false

aime:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/aime_test.jsonl
  path: benchmarks/aime/aime_test.jsonl
  sha256: 753d672e547455810c7023169ed7e5820d2a62e01c7b298b6d86da7fbd9c8c91
  licence: None (copyright Mathematical Association of America)
  credit: >-
    Mathematical Association of America, American Invitational Mathematics Examination. This file is from
    LINs-lab/MASArena.
  may_redistribute: false

aime_dev:
  url: https://raw.githubusercontent.com/QwenLM/Qwen2.5-Math/a45202bd16f1ec06f433442dc1152d0074773465/evaluation/data/aime24/test.jsonl
  path: benchmarks/aime/aime2024.jsonl
  sha256: af2b8bd2aa911b6333ad0df32f3ca05c7ae8ed10f1731f4372c8ae26990bf7ac
  licence: None (copyright Mathematical Association of America)
  credit: >-
    Mathematical Association of America, American Invitational Mathematics Examination. This file is from
    QwenLM/Qwen2.5-Math.
  may_redistribute: false

gsm8k:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/gsm8k_test.jsonl
  path: benchmarks/gsm8k/gsm8k_test.jsonl
  sha256: 2b8372f7b81d842fea01efb66193152b42506e2b23c890c3d90d2aef228dd788
  licence: MIT
  credit: >-
    Cobbe et al., Training Verifiers to Solve Math Word Problems, arXiv 2110.14168. This file is from
    LINs-lab/MASArena.
  may_redistribute: true

gsm8k_dev:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/gsm8k_validate.jsonl
  path: benchmarks/gsm8k/gsm8k_validate.jsonl
  sha256: 0502dcec3263f5172e450141ff79da1f84401ed0c7e5d51016b3f773fb7ee869
  licence: MIT
  credit: >-
    Cobbe et al., Training Verifiers to Solve Math Word Problems, arXiv 2110.14168. This file is from
    LINs-lab/MASArena.
  may_redistribute: true

drop:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/drop_test.jsonl
  path: benchmarks/drop/drop_test.jsonl
  sha256: ef59d036b8a584a0f452fb41c14d9373302f8aaad9cfb17f356c85e70d09d256
  licence: CC BY-SA 4.0
  credit: >-
    Dua et al., DROP, arXiv 1903.00161. This file is from LINs-lab/MASArena.
  may_redistribute: true

drop_dev:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/drop_validate.jsonl
  path: benchmarks/drop/drop_validate.jsonl
  sha256: fa761d3f46c3c995278532ee9354fe78fd03fa6567774ea359e149dea5cf2362
  licence: CC BY-SA 4.0
  credit: >-
    Dua et al., DROP, arXiv 1903.00161. This file is from LINs-lab/MASArena.
  may_redistribute: true

bbh:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/bbh_test.jsonl
  path: benchmarks/bbh/bbh_test.jsonl
  sha256: 62d0f233a26b9db6881fb078fceaafda8c3818262fd3c57c51ad3a73b75ca47d
  licence: MIT; BIG-bench tasks Apache-2.0
  credit: >-
    Suzgun et al., Challenging BIG-Bench Tasks and Whether Chain-of-Thought Can Solve Them, arXiv 2210.09261.
    This file is from LINs-lab/MASArena.
  may_redistribute: true

mmlu_pro:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/mmlu_pro_test.jsonl
  path: benchmarks/mmlu_pro/mmlu_pro_test.jsonl
  sha256: ad0e3c4d3317bcea22d6320dad93f16721d9ecb28c50c6c73de889923bd940dc
  licence: MIT
  credit: >-
    Wang et al., MMLU-Pro, arXiv 2406.01574. This file is from LINs-lab/MASArena.
  may_redistribute: true

mmlu_pro_dev:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/mmlu_pro_validation.jsonl
  path: benchmarks/mmlu_pro/mmlu_pro_validation.jsonl
  sha256: c9140d8d7bcef71fc3e70d71540f687f4dece08becfca5efaf8867482777964f
  licence: MIT
  credit: >-
    Wang et al., MMLU-Pro, arXiv 2406.01574. This file is from LINs-lab/MASArena.
  may_redistribute: true

humaneval:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/humaneval_test.jsonl
  path: benchmarks/humaneval/humaneval_test.jsonl
  sha256: 867ffd759f2268c97778787fbe82d6f2fea3b2a08ee2138138fc187165678753
  licence: MIT
  credit: >-
    Chen et al., Evaluating Large Language Models Trained on Code, arXiv 2107.03374. This file is from
    LINs-lab/MASArena.
  may_redistribute: true

humaneval_dev:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/humaneval_validate.jsonl
  path: benchmarks/humaneval/humaneval_validate.jsonl
  sha256: 7c09e2424572a0e82b14d2dc145bf86feb2aeef9828b8b37c7e87dfe88d902f7
  licence: MIT
  credit: >-
    Chen et al., Evaluating Large Language Models Trained on Code, arXiv 2107.03374. This file is from
    LINs-lab/MASArena.
  may_redistribute: true

mbpp:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/mbpp_test.jsonl
  path: benchmarks/mbpp/mbpp_test.jsonl
  sha256: 0e9485dee21c836087453255557f92457b145dce7dad22b980e007c0500a12b0
  licence: CC BY 4.0
  credit: >-
    Austin et al., Program Synthesis with Large Language Models, arXiv 2108.07732. This file is from
    LINs-lab/MASArena.
  may_redistribute: true

mbpp_dev:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/mbpp_validate.jsonl
  path: benchmarks/mbpp/mbpp_validate.jsonl
  sha256: 04c54e076bb2cb1a583d8e57110e3a644ae3125699b3309104d3b8cf95436216
  licence: CC BY 4.0
  credit: >-
    Austin et al., Program Synthesis with Large Language Models, arXiv 2108.07732. This file is from
    LINs-lab/MASArena.
  may_redistribute: true

hotpotqa:
  url: https://raw.githubusercontent.com/s-nlp/AdaRAGUE/31c3428c37b294fb7b55292fcef10601047b8001/data/adaptive_rag_hotpotqa/test.csv
  path: benchmarks/hotpotqa/hotpotqa_500_with_context.csv
  sha256: d49982e25cebb6491a02efa076d1c95334061e515f3430fe1e9f382130f2fc31
  licence: CC BY-SA 4.0
  credit: >-
    Yang et al., HotpotQA, arXiv 1809.09600. This file is from s-nlp/AdaRAGUE.
  may_redistribute: true

hotpotqa_dev:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/hotpotqa_validate.jsonl
  path: benchmarks/hotpotqa/hotpotqa_validate.jsonl
  sha256: a2fcafe6cb44c705b48e404ab4e9a2726874cfdecffed5ddfef06e46b6c78639
  licence: CC BY-SA 4.0
  credit: >-
    Yang et al., HotpotQA, arXiv 1809.09600. This file is from LINs-lab/MASArena.
  may_redistribute: true

ifeval:
  url: https://raw.githubusercontent.com/LINs-lab/MASArena/f829784fee47d2338fbe3003e51c812fa199e4d9/data/ifeval_test.jsonl
  path: benchmarks/ifeval/ifeval_test.jsonl
  sha256: 67ffeee0fcb87c317c5b08a2de85557b4a7e96ada6178aa645b4954fe4b53d49
  licence: Apache-2.0
  credit: >-
    Zhou et al., Instruction-Following Evaluation for Large Language Models, arXiv 2311.07911. This file is
    from LINs-lab/MASArena.
  may_redistribute: true
