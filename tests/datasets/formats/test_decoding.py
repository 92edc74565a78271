import pytest

from tests.datasets.tables import read_dataset


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["Łódź", "Kraków", "Gdańsk", "zły"]),
        ("cp1251", ["Омск", "хороший", "плохой"]),
        ("koi8-r", ["Омск", "хороший", "плохой"]),
        ("cp1253", ["Αθήνα", "καλό", "κακό"]),
        ("cp1254", ["İstanbul", "Muğla", "kötü", "başarılı"]),
        ("shift_jis", ["東京", "良い", "悪い"]),
        ("euc_jp", ["東京", "良い", "悪い"]),
        ("euc_kr", ["서울", "좋음", "나쁨"]),
        ("big5", ["台北", "高雄", "滿意"]),
    ],
)
def test_common_encodings(write_file, encoding, words):
    content = "x,label\n" + "".join(f"0.5,{word}\n" for word in words) * 20
    data = read_dataset(write_file(content.encode(encoding)))
    assert data.train.labels.tolist() == words * 20


def test_french_with_three_accents(write_file):
    towns = ["Orléans", "Besançon", "Nîmes", *["Paris", "Lyon"] * 30]
    content = "town,label\n" + "".join(f"{town},{n % 2}\n" for n, town in enumerate(towns))
    assert read_dataset(write_file(content.encode("cp1252"))).train.inputs["town"].tolist() == towns
