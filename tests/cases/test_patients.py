from gliofuse.cases import patient_of

PATIENTS = [
    ["BraTS2021_00012", "BraTS-GLI-00012-000", "BraTS-GLI-00012-001"],
    ["BraTS2021_00013"],
    ["BraTS-SSA-00012-000", "BraTS-SSA-00012-001"],
    ["UPENN-GBM-00003_11", "UPENN-GBM-00003_21"],
    ["UCSF-PDGM-0429", "UCSF-PDGM-0429_FU003d"],
    ["sub-1", "sub-1_ses-pre", "sub-1_ses-2"],
    ["sub-10_ses-2"],
    ["brats_2013_pat0001_1", "brats_2013_pat0001_2"],
    ["brats_tcia_pat153_0002", "brats_tcia_pat153_0109", "Brats17_TCIA_153_1", "BraTS19_TCIA02_153_1"],
    ["anna_tp1", "Anna_tp2"],
    ["BRATS_001"],
    ["BRATS_002"],
    ["BraTS20_Training_001"],
    ["BraTS20_Training_002"],
]


def test_ids_share_a_key_exactly_when_they_share_a_patient():
    keys = [{patient_of(case_id) for case_id in ids} for ids in PATIENTS]
    assert [len(key) for key in keys] == [1] * len(PATIENTS)
    assert len(set().union(*keys)) == len(PATIENTS)
