"""Words whose full stop need not end a sentence."""

import re

# These lead on to a name or a number, and so end no sentence.
LEADING = (
    "Mr Mrs Ms Mx Messrs Dr Drs Prof Rev Fr Hon Pres Gov Sen Rep Supt Insp Det "
    "Gen Col Maj Capt Cmdr Lt Sgt Cpl Pvt Adm St Ste Mt Ft vs approx cf "
    "Hr Nr Dipl bzw ca vgl ggf evtl inkl sog Mme Mlle MM Sr Sra Srta Sres Dra Lic Ing Sig Dott"
)
# These may, but not before a number or a small letter.
TRAILING = (
    "Jr Inc Ltd Co Corp Bros Dept Univ Ave Blvd Rd Hwy Apt No Nos Vol Fig Ch Sec Art Ext "
    "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Mon Tue Tues Wed Thu Thurs Fri Sat Sun "
    "etc al pp vol fig ft lb lbs oz Okt Dez Str Abs Mio Mrd usw"
)
# With initials, and with those that have a stop after each letter.
LEADS_ON = re.compile(rf"\W*(?:(?:{'|'.join(LEADING.split())}|[A-HJ-Z])\.|(?:[^\W\d]\.){{2,}})")
MAY_LEAD_ON = re.compile(rf"\W*(?:{'|'.join(TRAILING.split())})\.")
# As German writes a date: "am 3. Oktober".
ORDINAL = re.compile(r"\W*\d\d?\.")
MONTHS_AFTER_ORDINALS = (
    "januar februar märz april mai juni juli august september oktober november dezember jahrhundert"
)
