"""Small made-up corpora, in the layouts of the published ones."""

import json


def write(folder, files):
    for name, content in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def fce_script(writer, l1, paragraphs, question="2"):
    answers = "".join(
        f"<answer{n}><question_number>{number}</question_number><exam_score>3.1</exam_score>"
        f"<coded_answer>\n  {paragraphs}\n</coded_answer></answer{n}>"
        for n, number in ((1, "1"), (2, question))
    )
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<learner><head sortkey="{writer}"><candidate>'
        f"<personnel><language>{l1}</language></personnel><score>24.0</score></candidate>"
        f"<text>{answers}</text></head></learner>"
    )


def merlin_text(author, language, l1):
    return (
        f"METADATA\n\nGeneral:\nAuthor ID: {author}\nTest language: {language}\n"
        f"Task : ask for a room - ID: 7\nMother tongue: {l1}\n\nRating:\n"
        f"Overall CEFR rating: B1\n\n----------------\n\nLearner text: \n\nTask: Text {author}\n"
    )


FCE = {
    "fce/dataset/0100_2000_6/doc1.xml": fce_script("A", "Greek", "<p>One two.</p>"),
    "fce/dataset/0100_2000_6/doc2.xml": fce_script("B", "Thai", "<p>Three.</p>", "2+3+4"),
    "fce/outliers/0101_2001_6/doc3.xml": fce_script("C", "Thai", "<p>Two one.</p>"),
    "fce/prompts/0100_2000_6.xml": "<xml/>",
    "fce/FCE_examiners_scores.txt": "1 2 3",
}

MERLIN = {
    "merlin/meta_ltext/german/a.txt": merlin_text("01", "German", "Polish"),
    "merlin/meta_ltext/german/b.txt": merlin_text("02", "German", "not reported"),
    "merlin/meta_ltext/german/c.txt": merlin_text("03", "German", "other"),
    "merlin/meta_ltext/czech/d.txt": merlin_text("04", "Czech", "Russian"),
    "merlin/meta_ltext_THs/german/a.txt": merlin_text("01", "German", "Polish") + "Corrected",
    "merlin/meta_ltext_metafn/german/B1-a.txt": merlin_text("01", "German", "Polish"),
    "merlin/plain/german/a.txt": "Text 01",
    "merlin/plain/czech/d.txt": "Text 04",
}

LDC = {
    "ldc/data/text/index.csv": "Filename,Prompt,Language,Score Level\n"
    "88.txt,P1,DEU,high\n278.txt,P5,ZHO,low\n348.txt,P8,TUR,medium\n",
    "ldc/data/text/index-training.csv": "88.txt,P1,DEU,high\n",
    "ldc/data/text/index-dev.csv": "278.txt,P5,ZHO,low\n",
    "ldc/data/text/index-test.csv": "348.txt,P8,medium\n",
    "ldc/data/text/prompts/P1.txt": "Do you agree?",
    **{f"ldc/data/text/responses/original/{n}.txt": f"I don't, {n}." for n in (88, 278, 348)},
    **{f"ldc/data/text/responses/tokenized/{n}.txt": "I do n't" for n in (88, 278, 348)},
}

_TASK_HEADER = "test_taker_id,speech_prompt,essay_prompt,L1\n"
_TASK_IDS = {"train": "00017", "dev": "00002", "test": "00003"}
SHARED_TASK = {
    "task/data/labels/train/labels.train.csv": _TASK_HEADER + "00017,P3,P0,GER\n",
    "task/data/labels/dev/labels.dev.csv": _TASK_HEADER + "00002,P4,P1,CHI\n",
    "task/data/labels/test/essay.labels.test.csv": _TASK_HEADER + "00003,P8,P7,X\n",
    **{f"task/data/essays/{s}/original/{n}.txt": f"Essay {n}" for s, n in _TASK_IDS.items()},
    **{
        f"task/data/features/ivectors/{s}/ivectors.json": json.dumps({n: [int(n), 0.5]})
        for s, n in _TASK_IDS.items()
    },
}

ICNALE = {
    "icnale/all/WE_CHN_PTJ0_001_B1_1.txt": "\ufeffJobs.\r\n",
    "icnale/all/WE_CHN_SMK0_001_B1_1.txt": "\ufeffSmoke.\r\n",
    "icnale/all/W_ENS_SMK0_001_XX_2.txt": "\ufeffBan it.\r\n",
    "icnale/by region/CHN/WE_CHN_PTJ0_001_B1_1.txt": "\ufeffJobs.\r\n",
}

ILCOWE = {
    "ilcowe/metadata.csv": "ID,Filename,Learner ID,Level,Date,Gender,Age,L1,Other L1,Prompt,"
    "Subcorpus\n0,0.txt,1000,MA 1,,,,Arabic,Hebrew,2,ArCC\n1,1.txt,7,MS 6,,,,Hebrew,,,Phase 2\n",
    "ilcowe/texts/0.txt": "First one.",
    "ilcowe/texts/1.txt": "Second.",
    "ilcowe/prompts.json": "{}",
}

PELIC = (
    "answer_id,anon_id,L1,gender,semester,placement_test,course_id,level_id,class_id,question_id,"
    "version,text_len,text,tokens,tok_lem_POS\n"
    "1,eq0,Arabic,Male,2006_fall,,149,4,g,5,1,2,I goed,\"['I', 'goed']\",[]\n"
    "2,eq0,Arabic,Male,2006_fall,,149,4,g,5,2,2,I went,\"['I', 'went']\",[]\n"
    "3,am8,Thai,Female,2006_fall,,149,3,g,6,1,1,None,['None'],[]\n"
)
