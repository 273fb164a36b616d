#include "asr/data/language_codes.h"

#include <algorithm>
#include <cctype>

namespace asr {
namespace {

// Each entry is a name, or a code that Whisper does not use, and then Whisper's code. A code's usual name
// comes before its others.
constexpr std::string_view language_names =
    ",afrikaans=af,albanian=sq,amharic=am,arabic=ar,armenian=hy,assamese=as,azerbaijani=az,"
    "bashkir=ba,basque=eu,belarusian=be,bengali=bn,bosnian=bs,breton=br,bulgarian=bg,burmese=my,"
    "cantonese=yue,catalan=ca,chinese=zh,croatian=hr,czech=cs,danish=da,dutch=nl,english=en,"
    "estonian=et,faroese=fo,finnish=fi,flemish=nl,french=fr,"
    "galician=gl,georgian=ka,german=de,greek=el,gujarati=gu,haitian creole=ht,hausa=ha,"
    "hawaiian=haw,hebrew=he,hindi=hi,hungarian=hu,icelandic=is,indonesian=id,italian=it,iw=he,"
    "japanese=ja,javanese=jw,jv=jw,kannada=kn,kazakh=kk,khmer=km,korean=ko,lao=lo,latin=la,"
    "latvian=lv,lingala=ln,lithuanian=lt,luxembourgish=lb,macedonian=mk,malagasy=mg,malay=ms,"
    "malayalam=ml,maltese=mt,mandarin=zh,maori=mi,marathi=mr,mongolian=mn,myanmar=my,"
    "nepali=ne,norwegian=no,nynorsk=nn,occitan=oc,pashto=ps,persian=fa,polish=pl,portuguese=pt,"
    "punjabi=pa,romanian=ro,russian=ru,sanskrit=sa,serbian=sr,shona=sn,sindhi=sd,sinhala=si,"
    "slovak=sk,slovenian=sl,somali=so,spanish=es,sundanese=su,swahili=sw,swedish=sv,tagalog=tl,"
    "tajik=tg,tamil=ta,tatar=tt,telugu=te,thai=th,tibetan=bo,turkish=tr,turkmen=tk,ukrainian=uk,"
    "urdu=ur,uzbek=uz,vietnamese=vi,welsh=cy,yiddish=yi,yoruba=yo,"
    "farsi=fa,fil=tl,filipino=tl,nb=no,castilian=es,haitian=ht,letzeburgesch=lb,moldavian=ro,moldovan=ro,"
    "panjabi=pa,pushto=ps,sinhalese=si,"
    "valencian=ca,";

}  // namespace

std::string language_code(std::string_view name) {
  std::string code(name.substr(0, name.find_first_of("-_")));
  for (char& letter : code) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const std::string entry = "," + code + "=";
  const std::size_t at = language_names.find(entry);
  if (at == std::string_view::npos) return code;
  const std::string_view rest = language_names.substr(at + entry.size());
  return std::string(rest.substr(0, rest.find(',')));
}

std::string language_name(std::string_view code) {
  const std::size_t end = language_names.find("=" + std::string(code) + ",");
  if (end == std::string_view::npos) return std::string(code);
  const std::size_t start = language_names.rfind(',', end) + 1;
  return std::string(language_names.substr(start, end - start));
}

bool is_known_language(std::string_view code) {
  return language_names.find("=" + std::string(code) + ",") != std::string_view::npos;
}

}  // namespace asr
