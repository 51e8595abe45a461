# Public requirement sets. data/README.md explains the fields.
promise:
  url: https://raw.githubusercontent.com/tobhey/NoRBERT/00c2f566c5dbd8a1773629b3145956887952b223/Code/Task1_to_3_original_Promise_NFR_dataset/promise_nfr.csv
  path: requirements/promise/promise_nfr.csv
  sha256: f4f05017701c9a76c359c533475d45b50d15476fbe8ba356c953ad6e431b78b7
  licence: CC BY-SA 3.0
  credit: >-
    PROMISE NFR, by J. Cleland-Huang, S. Mazrouee, H. Liguo and D. Port (2007), doi:10.5281/zenodo.268542.
    This CSV is from NoRBERT, by T. Hey, J. Keim, A. Koziolek and W. Tichy.
  may_redistribute: true

dronology:
  url: https://raw.githubusercontent.com/explainable-re/RE-2019-Materials/23ff85b1aa49b03aa36e3d25fec0ce199b9403cb/Manually%20tagged%20datasets/dronology.csv
  path: requirements/dalpiaz2019/dronology.csv
  sha256: 8fe6fbd5d8524ef0febecac1dda688a9980b83bce023b84f12b683e63217f07b
  licence: GPL-3.0
  credit: &dalpiaz >-
    Labelled by F. Dalpiaz, D. Dell'Anna, F. B. Aydemir and S. Çevikol (2019), doi:10.5281/zenodo.3309669.
  may_redistribute: false

leeds:
  url: https://raw.githubusercontent.com/explainable-re/RE-2019-Materials/23ff85b1aa49b03aa36e3d25fec0ce199b9403cb/Manually%20tagged%20datasets/leeds.csv
  path: requirements/dalpiaz2019/leeds.csv
  sha256: 984c9c0ec1c4c0b22915cdb0db88ee41e1b7eba85803feec2c56130e5929f554
  licence: GPL-3.0
  credit: *dalpiaz
  may_redistribute: false

reqview:
  url: https://raw.githubusercontent.com/explainable-re/RE-2019-Materials/23ff85b1aa49b03aa36e3d25fec0ce199b9403cb/Manually%20tagged%20datasets/reqview.csv
  path: requirements/dalpiaz2019/reqview.csv
  sha256: 5f09a011d3af5a52615aa634d2481ae82b44cd80d195bde7b85f00fa5cfbb00a
  licence: GPL-3.0
  credit: *dalpiaz
  may_redistribute: false

wasp:
  url: https://raw.githubusercontent.com/explainable-re/RE-2019-Materials/23ff85b1aa49b03aa36e3d25fec0ce199b9403cb/Manually%20tagged%20datasets/wasp.csv
  path: requirements/dalpiaz2019/wasp.csv
  sha256: 3485faec3010ec1a1ec099be057c0e966937625d427fc96cc0183ad87e812cf4
  licence: GPL-3.0
  credit: *dalpiaz
  may_redistribute: false
