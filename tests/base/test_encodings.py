import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise.base.text import decode_source

CODE = "".join(f"def fee_{number}(order):\n    return order.total * {number} / 100\n\n" for number in range(150))
PHRASES = {
    "cp1252": ["Gebühr", "dégressif à l'unité", "é", "año fiscal", "© 1998 Müller GmbH", "5 € fee", "don’t round"],
    "gbk": ["税率", "折扣", "计算", "满十件打折", "作者：张三", "订单金额超过一百元免运费"],
    "cp932": ["送料を計算する", "合計金額", "データベース接続", "端数は切り捨て"],
    "euc_kr": ["합계 금액", "회원이면 할인을 적용한다", "소수점 이하는 버린다"],
    "cp1251": ["налог", "Расчёт стоимости доставки", "округляем до копеек"],
}


@pytest.mark.parametrize(("encoding", "phrase"), [(name, one) for name, many in PHRASES.items() for one in many])
def test_one_comment_is_enough_to_read_a_short_or_a_long_source(encoding, phrase):
    for text in (f"# {phrase}\r\n", f"{CODE}# {phrase}\n{CODE}"):
        assert decode_source(text.encode(encoding))[0] == text


@pytest.mark.parametrize("stated", [None, "cp932", "latin-1"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_is_read_as_unicode_whatever_is_stated(encoding, stated):
    text = '$x =~ s/^\\s+//; print "税率 é";\n'
    assert decode_source(text.encode(encoding), stated)[0].removeprefix("\ufeff") == text


@pytest.mark.parametrize(("text", "encoding"), [("# 세율\n", "euc-kr"), ("# opłata\n", "cp1250"), ("ADD 1", "cp037")])
def test_a_stated_encoding_settles_what_no_guess_could(text, encoding):
    assert decode_source(text.encode(encoding), encoding) == (text, encoding)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.binary(), st.sampled_from([b"", b"\xff\xfe", b"\xfb\xfc"]), st.sampled_from([None, "cp932", "utf-16"]))
def test_any_bytes_are_written_back_unchanged(data, start, stated):
    text, encoding = decode_source(start + data, stated)
    assert text.encode(encoding) == start + data
