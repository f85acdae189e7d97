board: {columns: 5, dictionary: DICT_4X4_50, marker_m: 0.024, rows: 7, square_m: 0.036,
  type: charuco}
camera: wrist
mount: eye_in_hand
version: 1
